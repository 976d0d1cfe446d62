-- Included by scripts that need to know which of a group's entries are done.

-- The ids, among those given, that lie at or below the group's floor or carry a done mark.
local function done_among(prefix, stream, group, ids)
  local pair = stream .. ':' .. group
  local floor = redis.call('GET', prefix .. 'floor:' .. pair) or '0-0'
  local floor_ms, floor_n = string.match(floor, '(%d+)-(%d+)')
  floor_ms, floor_n = tonumber(floor_ms), tonumber(floor_n)
  local marks = prefix .. 'done:' .. pair
  local marked = redis.call('SCARD', marks) > 0 and redis.call('SMISMEMBER', marks, unpack(ids)) or {}

  local done = {}
  local above_floor = false -- The ids ascend, so once one is above the floor the rest are too.
  for i, id in ipairs(ids) do
    if not above_floor then
      local ms, n = string.match(id, '(%d+)-(%d+)')
      ms, n = tonumber(ms), tonumber(n)
      above_floor = ms > floor_ms or (ms == floor_ms and n > floor_n)
    end
    if marked[i] == 1 or not above_floor then
      done[#done + 1] = id
    elseif not marked[1] then
      break
    end
  end
  return done
end
