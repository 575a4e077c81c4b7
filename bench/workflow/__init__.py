"""Cross-validation and the evidence, against R's loo and bridgesampling on rstan."""
