"""What is served, and how requests take turns. It knows nothing of HTTP.

A `Call` takes one request through the `Service`. Its search is a `Job`, which the `Scheduler` runs on the `Engine`'s
thread. `admission` bounds how many there are and the memory that they hold.
"""
