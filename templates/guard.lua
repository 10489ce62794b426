-- A writer's own filters run after the gate. A citation that one of them adds would be dropped or
-- printed as a bare key, so it stops the build instead.

local function refuse(key)
  io.stderr:write("a filter added " .. key .. " after the citations were checked. ",
    "List included files as chapters, or run: pandoc --filter YOURS --filter thesis-cite\n")
  os.exit(1)
end

local function marker(element)
  local key = element.text:match("^<[^=!]-(cite_%d+)[^=]*$") or element.text:match("{(cite_%d+)")
  if key then refuse(key) end
end

local function skip_highlight(element)
  if element.t == "Strong" or element.classes:includes("mark") then return element, false end
end

-- Markdown's front matter would show every key, also those that only the filters were to read.
local function drop_private(meta)
  for _, key in ipairs(meta["thesis-cite-private"] or {}) do meta[key] = nil end
  meta["thesis-cite-private"] = nil
  return meta
end

return {
  { Meta = drop_private },
  {
    traverse = "topdown",
    Span = skip_highlight,
    Strong = skip_highlight,
    Str = marker,
    RawInline = function(raw) if raw.format == "html" then marker(raw) end end,
    Cite = function(cite) refuse(cite.citations[1].id) end,
  },
}
