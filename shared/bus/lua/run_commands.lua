-- Run many commands in one round trip. Each is given as its number of words, then the words.
local n = 2
while n <= #ARGV do
  local last = n + ARGV[n]
  redis.call(unpack(ARGV, n + 1, last))
  n = last + 1
end
