-- What Redis gives a script, and what core/redis.lua gives the files that follow it.
std = "lua51"
max_line_length = 104
read_globals = {
  "ARGV", "redis",
  "prefix", "call", "time", "now", "SECOND", "MINUTE", "HOUR", "DAY", "lowest_score",
}
globals = { "calls" }
