"""How wrong a trained network is, found without knowing the answer."""
