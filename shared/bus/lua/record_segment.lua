-- Make a segment part of the archive, unless another has taken its number. Returns 1 or 0.
local key, number, segment = ARGV[1] .. 'archive:segments', tonumber(ARGV[2]), ARGV[3]

if redis.call('LLEN', key) + 1 ~= number then return 0 end
redis.call('RPUSH', key, segment)
return 1
