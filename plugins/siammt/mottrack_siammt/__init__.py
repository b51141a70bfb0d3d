"""SiamMT: follows any number of arbitrary boxes on shared features (Vaquero et al., SiamMT, ICPR 2020)."""
