"""Why an ensemble answered as it did: driving ions, dilution and evaporation."""
