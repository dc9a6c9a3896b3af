"""Many random drains and rollouts at once, under churn and faults. Run it with `make soak`.

scenario.py     a small cluster and its drains or its rollout, from a seed
options.py      the options of those drains; a new spec field joins OPTIONS
devices.py      the DRA devices and claims of some scenarios; a new kind of pool joins POOLS
first_pods.py   binds the first pods of those, and allocates their claims
shuffles.py     Defrags and drains with extra moves, and the fewest moves that one needs
maintenance.py  a rollout's user: their tool's answers (ANSWERS), their retries, and their tidying up
requesters.py   a RepairPolicy or another tool, where one of those asks for the drain
churn.py        what a busy cluster does meanwhile; a new kind joins CHURN
faults.py       what breaks in one scenario (FAULTS), or under a whole batch (OUTAGES)
batch.py        plays scenarios side by side on one control plane
history.py      the states that the API showed, which is all that the judge is given
feasible.py     the judge's own answer to whether a drain can be done
rules/          the promises; a new one joins RULES in judge.py, or in the file of its topic
"""
