"""What is served and how requests take turns, apart from HTTP."""
