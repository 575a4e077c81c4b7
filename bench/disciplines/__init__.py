"""Programs in the styles of eight disciplines, to find ways of writing that are slow.

`python -m bench.disciplines FOLDER --size 10` writes them with ten times their usual
work, and `python -m bench FOLDER --gradient --quantities` times them against stanli.
"""
