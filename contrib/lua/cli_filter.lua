-- Applies matfit's request through cli_filter/lua, an interface that Slurm supports.
-- Copy it beside slurm.conf, set CliFilterPlugins=lua, and load the plugin with apply=lua: the
-- plugin then only provides the --matfit option and sends the spec along.

local MATFIT = "@PREFIX@/bin/matfit"
local TIMEOUT_SECONDS = 15

-- As in executor/base/slurm_options.h.
local OPTIONS = [[account array chdir clusters constraint cores-per-socket cpus-per-gpu
    cpus-per-task exclude exclusive extra-node-info gpus gpus-per-node gpus-per-socket gpus-per-task
    gres hint mem mem-per-cpu mem-per-gpu nodelist nodes ntasks ntasks-per-gpu ntasks-per-node
    open-mode partition qos reservation sockets-per-node threads-per-core time time-min tmp
    tres-per-task]]

local function refuse(reason)
    slurm.log_error("matfit: %s", reason)
    return slurm.ERROR
end

-- Unset options read as 0, nil or a time of 2982616 days; the JSON holds only those that are set.
local function arguments(options, spec)
    local words = { "request", "--null", "--client", options["type"], "--", spec }
    local set = slurm.json_cli_options(options)
    for name in OPTIONS:gmatch("%S+") do
        if set:find('"' .. name .. '":', 1, true) and options[name] then
            words[#words + 1] = "--" .. name .. "=" .. options[name]
        end
    end
    return words
end

-- The user's words go through a pipe, so that the shell never sees them.
local function ask_matfit(words)
    local answer_path = os.tmpname()
    local command = ("timeout -v %d xargs -0 '%s' >%s"):format(TIMEOUT_SECONDS, MATFIT, answer_path)
    local pipe = assert(io.popen(command, "w"))
    pipe:write(table.concat(words, "\0"))
    pipe:close()
    local file = assert(io.open(answer_path))
    local answer = file:read("*a")
    file:close()
    os.remove(answer_path)
    return answer
end

local function apply(options, answer)
    for word in answer:gmatch("%Z+") do
        local name, value = word:match("^%-%-([%a-]+)=(.*)")
        if name then
            options[name] = value
        elseif options["type"] == "srun" and word:find("^SLURM_SPANK_MATFIT_MEM=") then
            -- A job that srun made has no other record of its memory.
            options["export"] = (options["export"] or "ALL"):gsub("^NONE$", "") .. "," .. word
        end
    end
end

function slurm_cli_setup_defaults()
    return slurm.SUCCESS
end

function slurm_cli_pre_submit(options, component)
    local spec = (options["spank"]["matfit"] or {})["matfit"]
    if not spec or (options["type"] == "srun" and os.getenv("SLURM_JOB_ID")) then
        return slurm.SUCCESS
    end
    if component > 0 then
        return refuse("this site cannot size a heterogeneous job; see 'matfit request'")
    end
    local answer = ask_matfit(arguments(options, spec))
    if answer == "" then
        return refuse("no plan for " .. spec)
    end
    apply(options, answer)
    return slurm.SUCCESS
end

function slurm_cli_post_submit()
    return slurm.SUCCESS
end
