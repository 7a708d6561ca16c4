"""One file for each model: its method, its rule, its fit and its public function."""
