"""From a case file to its evaluation, for one case or a table of them."""
