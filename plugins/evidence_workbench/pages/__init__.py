"""The pages. Each parses its request, calls the library and fills a template."""
