"""An opinion on the class of a liquid. It assists an identification, and never states one."""
