"""From a request to a search, and from what the search found to a reply."""
