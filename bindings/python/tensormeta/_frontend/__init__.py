"""Makes torch's own functions and modules call our ops. Imported only once torch has been."""
