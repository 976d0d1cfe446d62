-- The streams on which a group has entries that are delivered and not yet acknowledged.
local prefix, group = ARGV[1], ARGV[2]

local streams = {}
for _, stream in ipairs(cjson.decode(ARGV[3])) do
  if redis.call('XPENDING', prefix .. stream, group, '-', '+', 1)[1] then
    streams[#streams + 1] = stream
  end
end
return streams
