"""Ways to play a week from outside: a driver, and on it MCP, Gymnasium and a terminal."""
