import sys

from bench.peers import answer

answer(*sys.argv[1:])
