# Three watchers pool their queries, and a coordinator picks.
# This is pmsim's own design. The paper's setup of this name is pmbench:setup=hier-union-query.
policy: hierarchical
vote: coordinator
