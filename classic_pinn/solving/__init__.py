"""From a problem to its best network: train, check, and mend what stalls."""
