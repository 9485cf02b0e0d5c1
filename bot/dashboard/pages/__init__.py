"""Each page is a function from a visit to the values that its template shows."""
