"""The `assistant` policy: an always-on assistant, as real hosts run one."""
