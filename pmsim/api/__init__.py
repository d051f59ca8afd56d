"""The public functions. Each joins the steps that the packages below it provide."""
