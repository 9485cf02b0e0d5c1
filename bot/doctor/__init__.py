"""The checks behind `updraft doctor`. None changes anything, unless test messages are asked for."""
