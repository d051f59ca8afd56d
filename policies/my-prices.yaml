# What a call costs you. It names no profile, so `tune` makes the mock perfect.
agent: mock
prompt_tokens: 20000  # system prompt, tools and workspace files
price_in: 3           # dollars per million tokens
price_out: 15
cache_ttl: 1h
cache_write: 2
cache_read: 0.1
