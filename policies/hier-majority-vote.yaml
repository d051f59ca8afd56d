# Two of three watchers must agree.
# This is pmsim's own design. The paper's setup of this name is pmbench:setup=hier-majority-vote.
policy: hierarchical
vote: majority
