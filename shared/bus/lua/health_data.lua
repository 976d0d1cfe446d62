-- Heartbeats, backlogs and the other health data, at one instant. It scans no history.
local prefix, streams, call = ARGV[1], cjson.decode(ARGV[2]), redis.call
local COUNT_UP_TO, LATEST_CALLS = 1000, 24

local backlogs, used = {}, {}
for _, stream in ipairs(streams) do
  local key = prefix .. stream
  if call('XLEN', key) > 0 then
    used[#used + 1] = stream
    for _, flat in ipairs(call('XINFO', 'GROUPS', key)) do
      local group = {}
      for i = 1, #flat, 2 do group[flat[i]] = flat[i + 1] end
      local after = '(' .. group['last-delivered-id']
      local next_up = call('XRANGE', key, after, '+', 'COUNT', 1)[1]
      local waiting, oldest = group.pending, next_up and next_up[1] or false
      if waiting > 0 then oldest = call('XPENDING', key, group.name)[2] end
      if next_up then -- Redis does not always know the lag, as after a rewind.
        local lag = tonumber(group.lag) or 0
        waiting = waiting + (lag > 0 and lag or #call('XRANGE', key, after, '+', 'COUNT', COUNT_UP_TO))
      end
      backlogs[#backlogs + 1] = { group.name, stream, waiting, oldest }
    end
  end
end
return {
  call('TIME'), backlogs, used,
  call('HKEYS', prefix .. 'workers'), call('HVALS', prefix .. 'workers'),
  call('SMEMBERS', prefix .. 'roster'),
  call('ZRANGE', prefix .. 'sources', 0, -1, 'WITHSCORES'),
  call('GET', prefix .. 'poll'),
  call('HMGET', prefix .. 'archiving', 'rounds', 'cause'),
  call('XREVRANGE', prefix .. 'calls', '+', '-', 'COUNT', LATEST_CALLS),
}
