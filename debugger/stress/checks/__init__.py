"""Each module has a `check(session)`, which reports what it finds to the session and returns what it tried."""

# In the order that they run, each with its share of the time.
SHARES = {"shapes": 4, "values": 1, "dtypes": 1, "conventions": 1, "stability": 2, "tests": 2}
