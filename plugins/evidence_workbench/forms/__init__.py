"""Forms made from declarations: from a case's values to fields, and back."""
