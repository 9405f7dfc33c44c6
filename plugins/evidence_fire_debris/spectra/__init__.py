"""Total ion spectra: their tables, their pretreatment, and what each was made of."""
