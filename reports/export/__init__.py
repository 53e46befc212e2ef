"""Tables and charts as a page, as files and in a terminal."""
