"""Each page is a function from a PageContext to the values that its template shows."""
