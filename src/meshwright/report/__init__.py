"""Results as pictures: one offline HTML page for a command, and traces for Perfetto."""
