-- Give restored keys their real names, all at once.
-- Returns 0, and does nothing, if the namespace holds any others.
local prefix, staging = ARGV[1], ARGV[1] .. ARGV[2]

local keys = redis.call('KEYS', prefix .. '*')
for _, key in ipairs(keys) do
  if key:sub(1, #staging) ~= staging then return 0 end
end
for _, key in ipairs(keys) do
  redis.call('RENAME', key, prefix .. key:sub(#staging + 1))
end
return 1
