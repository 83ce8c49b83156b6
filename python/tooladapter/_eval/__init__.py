"""`tooladapter eval`: which settings make a model use tools best.

There are three suites. `agent` has this project's own multi-step tasks, `multi_turn` has those of
the Berkeley Function Calling Leaderboard (BFCL), and `items` has BFCL's single requests, which
`judge` marks. `runner` puts each to each of the `contenders`, with `loop` playing the agent in a
task. `journal` keeps the results, and `report` sums them up.
"""
