"""From itemset supports to measured, reviewed and labeled rules."""
