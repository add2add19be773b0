"""Leave-one-batch-out mapping, as in the SIDA paper."""
