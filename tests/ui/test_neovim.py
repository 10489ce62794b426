"""A real Neovim, set up by the lines of the manual, works on a thesis."""

import json
import os
import re

from support import ROOT, SOURCES, require

SESSION = r"""
local seen = {}
local function await(what, probe)
  local found
  assert(vim.wait(30000, function() found = probe() return found end, 20), "no " .. what)
  return found
end
local function keys(typed) vim.api.nvim_feedkeys(vim.keycode(typed), "mtx", false) end
local function line(number) return vim.fn.getline(number) end
local function fix(title)
  vim.lsp.buf.code_action({ apply = true, filter = function(a) return a.title:find(title) end })
end

local function session()
  vim.cmd.edit("a.md")
  local chapter = vim.api.nvim_get_current_buf()
  await("server", function() return vim.lsp.get_clients({ bufnr = 0 })[1] end)

  keys("GoKöhler 📈 <cite_02>.<Esc>")
  local fault = await("fault", function() return vim.diagnostic.get(0)[1] end)
  seen.fault = { fault.code, line(fault.lnum + 1):sub(fault.col + 1, fault.end_col) }
  keys("F2")
  fix("Change to")
  await("fix", function() return #vim.diagnostic.get(0) == 0 end)
  seen.hint = await("hint", function() return vim.lsp.inlay_hint.get({ bufnr = 0 })[1] end)
  seen.hint = seen.hint.inlay_hint.label

  keys("0fcK")
  local float = await("hover", function() return vim.b.lsp_floating_preview end)
  seen.hover = vim.api.nvim_buf_get_lines(vim.api.nvim_win_get_buf(float), 0, 1, true)[1]
  vim.api.nvim_win_close(float, true)

  keys("gg0f#f:")
  vim.lsp.buf.rename("sec:sample")
  await("rename", function() return line(1):find("sample") end)

  keys("GoSee 10.5555/dunes<Esc>")
  fix("Add 10")
  await("source", function() return line("$"):find("cite_") end)

  -- The menu needs Neovim's own loop, in which a timer picks its first item.
  vim.api.nvim_input("o📈 <lt>harb<C-x><C-o>")
  vim.fn.timer_start(20, function(timer)
    if vim.fn.pumvisible() == 1 then
      vim.api.nvim_input(vim.fn.complete_info().selected < 0 and "<C-n><C-y>" or "<C-y>")
    elseif line("$"):find("cite_003") then
      vim.fn.timer_stop(timer)
      assert(vim.api.nvim_get_current_buf() == chapter)
      vim.fn.writefile({ vim.json.encode(seen) }, "../seen.json")
      vim.cmd("wall | qall")
    end
  end, { ["repeat"] = -1 })
end

vim.defer_fn(function() vim.cmd("cquit 2") end, 120000)
vim.schedule(function()
  local ok, why = pcall(session)
  if not ok then
    io.stderr:write(why)
    vim.cmd.cquit()
  end
end)
"""


def test_a_writer_s_round_in_neovim(work, serve, tmp_path):
    neovim = require(os.environ.get("THESIS_CITE_TEST_NEOVIM", "nvim"))
    dunes = {"DOI": "10.5555/dunes", "type": "book", "title": "Dunes", "author": [{"family": "Ek"}]}
    serve({"/doi/10.5555/dunes": dunes | {"issued": {"date-parts": [[2001]]}}})
    manual = (ROOT / "docs" / "editors.md").read_text(encoding="utf-8")
    (tmp_path / "init.lua").write_text(re.search(r"(?s)```lua\n(.*?)```", manual)[1])
    (tmp_path / "session.lua").write_text(SESSION, encoding="utf-8")
    for kind in ("CONFIG", "DATA", "STATE"):
        work.env[f"XDG_{kind}_HOME"] = str(tmp_path / kind)
    work.thesis("# Data {#sec:data}\n").write({"b.md": "See @sec:data.\n"})

    work.call(neovim, "--headless", "-u", "../init.lua", "-c", "luafile ../session.lua")

    seen = json.loads((tmp_path / "seen.json").read_text(encoding="utf-8"))
    assert seen["fault"] == ["undefined-citation", "<cite_02>"] and seen["hint"] == "Köhler 2015"
    assert seen["hover"].startswith("Köhler, U. (2015). Das Wattenmeer")
    assert work.read("a.md") == (
        "# Data {#sec:sample}\n\nKöhler 📈 <cite_002>.\nSee <cite_005>\n📈 <cite_003>\n"
    )
    assert work.read("b.md") == "See @sec:sample.\n"
    assert work.read("references.yaml").startswith(SOURCES + "- id: cite_005\n")
    assert work.codes() == []
