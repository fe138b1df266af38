"""Which tokens may follow a prefix. Constraints remove candidates, and never renormalise.

`completion` says where a sequence ends, `constraint` is what each constraint implements, and `rules` combines them.
"""
