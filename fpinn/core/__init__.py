"""Networks, optimiser stages, checkpoints and run folders for both packages. Knows no physics."""
