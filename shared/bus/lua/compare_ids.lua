-- Included by scripts that compare entry ids. Each argument is an id, or "stream id".
local function is_after(one, other)
  local ms, n = string.match(one, '(%d+)-(%d+)$')
  local other_ms, other_n = string.match(other, '(%d+)-(%d+)$')
  ms, n, other_ms, other_n = tonumber(ms), tonumber(n), tonumber(other_ms), tonumber(other_n)
  return ms > other_ms or (ms == other_ms and n > other_n)
end
