"""`tooladapter eval`: which settings make a model call tools best.

`items` draws a sample of the Berkeley Function Calling Leaderboard (BFCL), `runner` puts each item
to each of the `contenders`, `judge` marks the answers, `journal` keeps them, and `report` sums up.
"""
