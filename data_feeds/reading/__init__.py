"""One reader for every vendor: bytes to cells, cells to a dated table, the table to prices or forecasts."""
