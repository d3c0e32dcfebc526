-- Applies a request that was worked out beforehand, for slurmrestd's clients: they add what
-- `matfit request --json SPEC` prints to the job's environment. This runs in slurmctld, so it
-- opens no file and starts no program. Copy it beside slurm.conf, and set JobSubmitPlugins=lua.

local function is_set(value)
    return value and value ~= slurm.NO_VAL and value ~= slurm.NO_VAL16
end

local function number(text, suffix, most)
    local value = tonumber(text:match("^(%d+)" .. suffix .. "$") or "")
    return value and value >= 1 and value <= most and value or nil
end

local function minutes(text)
    local days, hours, rest = (text:find("-", 1, true) and text or "0-" .. text):match(
        "^(%d%d?%d?%d?%d?)%-(%d%d?):(%d%d):00$")
    return days and (days * 24 + hours) * 60 + rest
end

local function has_gpus(job)
    for _, field in ipairs({ "tres_per_job", "tres_per_node", "tres_per_socket", "tres_per_task" }) do
        if (job[field] or ""):find("gpu") then
            return true
        end
    end
    return false
end

-- For each option: how to read its value, and how to apply it unless the client set its own.
local OPTIONS = {
    ["mem"] = {
        function(text) return number(text, "M", 2 ^ 31) end,
        function(job, megabytes)
            if not (job.min_mem_per_node or job.min_mem_per_cpu or job.mem_per_tres) then
                job.min_mem_per_node = megabytes
            end
        end,
    },
    ["cpus-per-task"] = {
        function(text) return number(text, "", 4096) end,
        function(job, cpus)
            local several_tasks = is_set(job.num_tasks) and job.num_tasks > 1
            if not (is_set(job.cpus_per_task) or job.cpus_per_tres or several_tasks) then
                job.cpus_per_task = cpus
                job.min_cpus = cpus * (is_set(job.min_nodes) and job.min_nodes or 1)
            end
        end,
    },
    ["tres-per-node"] = {
        function(text) return text:match("^gres[:/]gpu:[%w_.:-]+$") end,
        function(job, gres)
            if not has_gpus(job) then
                job.tres_per_node = (job.tres_per_node and job.tres_per_node .. "," or "") .. gres
            end
        end,
    },
    ["time"] = { minutes, "time_limit" },
    ["tmp"] = { function(text) return number(text, "M", 2 ^ 31) end, "pn_min_tmp_disk" },
    ["nodes"] = { function(text) return number(text, "", 2 ^ 20) end, "min_nodes" },
    ["ntasks-per-node"] = { function(text) return number(text, "", 1) end, "ntasks_per_node" },
    ["partition"] = { function(text) return text:match("^[%w_.-]+$") end, "partition" },
}

function slurm_job_submit(job)
    local request = job.script and job.environment.MATFIT_REQUEST
    if not request or request == "" then
        return slurm.SUCCESS
    end
    job.environment.MATFIT_REQUEST = "" -- or the jobs that this one submits would inherit it
    for name, text in request:gmatch("%-%-([%a-]+)=(%S*)") do
        local option = OPTIONS[name]
        local value = option and option[1](text)
        if option and not value then
            slurm.log_user("matfit: MATFIT_REQUEST has a bad --%s; see 'matfit request --json'", name)
            return slurm.ERROR
        elseif option and type(option[2]) == "function" then
            option[2](job, value)
        elseif option and not is_set(job[option[2]]) then
            job[option[2]] = value
        end
    end
    return slurm.SUCCESS
end

function slurm_job_modify()
    return slurm.SUCCESS
end
