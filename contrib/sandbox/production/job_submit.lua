-- Picks the partition of a job that names none, and keeps users from naming the routed ones.

local function route(job)
    local gres = (job.tres_per_node or "") .. (job.tres_per_job or "") .. (job.tres_per_task or "")
    if gres:find("gpu") then
        return "gpu"
    end
    return job.time_limit <= 60 and "short" or "long"
end

function slurm_job_submit(job)
    if job.partition == "short" or job.partition == "long" then
        slurm.log_user("do not name this partition: it follows from --time")
        return slurm.ERROR
    end
    job.partition = job.partition or route(job)
    return slurm.SUCCESS
end

-- Some sites keep a job's comment for their own accounting.
function slurm_job_modify(change, job)
    if change.comment and job.name == "audited" then
        return slurm.ESLURM_ACCESS_DENIED
    end
    return slurm.SUCCESS
end
