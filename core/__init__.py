"""What every folder shares and no market is in. Import from its modules, so that `--help` loads none of them."""
