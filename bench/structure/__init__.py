"""The fits that people wait on: large latent Gaussian models, as users write them.

`python -m bench.structure FOLDER` writes them with simulated data, and
`python -m bench FOLDER --against RACE` compares two builds on them.
"""
