"""The workbench: a folder of cases as pages in the browser, served to this computer alone."""
