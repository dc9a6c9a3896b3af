"""The JSON routes that the page calls, a module for each screen."""
