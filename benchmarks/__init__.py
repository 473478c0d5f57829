"""Side-by-side speed measurements and fault drills."""
